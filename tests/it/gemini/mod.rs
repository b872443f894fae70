//! Gemini CLI's store.
