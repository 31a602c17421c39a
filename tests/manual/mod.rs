mod examples;
mod references;
