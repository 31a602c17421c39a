use crate::kernel::Lane;

/// Any message about a work item could answer one of these deadlines.
pub const LANE: Lane = Lane("Exceptions");
