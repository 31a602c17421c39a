mod asking;
mod exports;
mod tampering;
