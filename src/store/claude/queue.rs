//! Prompts typed while the agent is busy wait in a queue. Some releases log only the queue, so its
//! records are the one trace of a prompt that the model was given in the middle of its turn.

use std::collections::VecDeque;

use crate::session::Message;

#[derive(Default)]
pub struct Queue {
    waiting: VecDeque<Message>,
    /// The prompts taken out since the last reply began, each with its node. A record of their own
    /// may still follow.
    taken: Vec<(usize, String)>,
    /// How many prompts had a record of their own before their removal was logged.
    recorded_early: usize,
    /// Whether a prompt has left the queue to start the next turn.
    was_dequeued: bool,
}

impl Queue {
    pub fn is_settled(&self) -> bool {
        self.waiting.is_empty()
            && self.taken.is_empty()
            && self.recorded_early == 0
            && !self.was_dequeued
    }

    pub fn enqueue(&mut self, prompt: Message) {
        self.waiting.push_back(prompt);
    }

    pub fn dequeue(&mut self) {
        self.was_dequeued = true;
    }

    /// The prompt that the model was given, which is to be the tree's node `node`.
    pub fn remove(&mut self, text: Option<&str>, node: usize) -> Option<Message> {
        let at = match text {
            Some(text) => self.waiting.iter().position(|prompt| prompt.text == text)?,
            None if self.recorded_early > 0 => {
                self.recorded_early -= 1;
                return None;
            }
            None => 0,
        };
        let prompt = self.waiting.remove(at)?;
        self.taken.push((node, prompt.text.clone()));
        Some(prompt)
    }

    /// Empties it. These prompts never reached the model.
    pub fn abandon(&mut self) -> Vec<Message> {
        self.waiting.drain(..).collect()
    }

    /// Notes a record that has this text. Returns the node that it makes a copy of, if any.
    pub fn replace(&mut self, text: &str) -> Option<usize> {
        let at = self.taken.iter().position(|(_, taken)| taken.trim() == text.trim())?;
        Some(self.taken.remove(at).0)
    }

    /// Notes a record of a prompt that the model was given in the middle of its turn.
    pub fn attach(&mut self, text: &str) {
        if let Some(at) = self.waiting.iter().position(|it| it.text.trim() == text.trim()) {
            self.waiting.remove(at);
            self.recorded_early += 1;
        }
    }

    /// Notes a prompt that starts a turn, and returns those that it has overtaken for good.
    pub fn start_turn(&mut self, text: &str) -> Vec<Message> {
        let is_first = |prompt: &Message| text.trim_start().starts_with(prompt.text.trim());
        let was_dequeued = std::mem::take(&mut self.was_dequeued);
        let Some(first) = self.waiting.iter().position(is_first) else {
            // Pasted text is queued in a short form.
            return match was_dequeued {
                true => self.waiting.pop_front().map(|_| Vec::new()).unwrap_or_default(),
                false => self.abandon(),
            };
        };
        let overtaken = self.waiting.drain(..first).collect();
        // Several prompts may have been joined into one.
        let mut rest = text;
        while let Some((_, after)) =
            self.waiting.front().and_then(|prompt| rest.split_once(prompt.text.trim()))
        {
            self.waiting.pop_front();
            rest = if after.starts_with('\n') { after } else { "" };
        }
        overtaken
    }

    pub fn start_reply(&mut self) {
        self.taken.clear();
        (self.recorded_early, self.was_dequeued) = (0, false);
    }
}
