//! The screen, driven through a pseudo-terminal.
