//! Getting back into the right session, and making new ones.
