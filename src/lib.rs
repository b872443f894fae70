//! Finds, resumes and tidies the sessions that AI agents leave behind.
