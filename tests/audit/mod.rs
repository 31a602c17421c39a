mod asking;
mod exports;
mod inbox;
mod tampering;
