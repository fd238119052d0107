//! What TaskTrackers and observers say to the JobTracker.
