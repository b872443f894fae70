//! What is counted of a transcript, which may be read a part at a time.

use serde::{Deserialize, Serialize};

use super::{Fingerprint, Role, Transcript, restart};

/// What reading a transcript adds to the listing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measure {
    /// The session's stamp when it was read.
    pub stamp: Fingerprint,
    pub messages: usize,
    pub bytes: u64,
    /// It holds nothing but the exchange that acknowledges parking.
    pub only_acknowledged: bool,
    /// The label made for an untitled session. Old copies in the trash have their first prompt.
    pub opening: Option<String>,
    /// Some of its records could not be read, so it may say more than is known.
    pub is_partial: bool,
    /// The hashes of the git commits that it made, as short as Git printed them.
    pub commits: Vec<String>,
    /// The REF of the session whose handoff it began with.
    pub handed_off_from: Option<String>,
    /// A decision was stated, or the user took up an offer, a question or a plan.
    pub has_decision: bool,
    pub has_changed_files: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MeasureDraft {
    so_far: Measure,
    prompts: usize,
    has_calls: bool,
    ends_parked: bool,
}

impl MeasureDraft {
    pub fn add(&mut self, part: &Transcript) {
        let measure = &mut self.so_far;
        measure.messages += part.messages.len();
        measure.bytes += part.bytes;
        measure.is_partial |= part.is_partial();
        let work = part.work();
        measure.has_changed_files |= !work.files_changed.is_empty() || !work.commits.is_empty();
        measure.commits.extend(work.commits.into_iter().filter_map(|commit| commit.hash));
        for prompt in part.messages.iter().filter(|message| message.role == Role::User) {
            if measure.handed_off_from.is_none() {
                measure.handed_off_from = restart::origin(self.prompts, &prompt.text);
            }
            self.prompts += 1;
        }
        self.has_calls |= !part.tool_calls.is_empty();
        if let Some(last) = part.messages.last() {
            self.ends_parked = last.role == Role::Assistant && last.text.trim() == "PARKED";
        }
    }

    pub fn messages(&self) -> usize {
        self.so_far.messages
    }

    pub(super) fn finish(self) -> Measure {
        let is_one_exchange = (self.so_far.messages, self.prompts) == (2, 1) && !self.has_calls;
        Measure { only_acknowledged: is_one_exchange && self.ends_parked, ..self.so_far }
    }
}

impl From<&Transcript> for MeasureDraft {
    fn from(transcript: &Transcript) -> Self {
        let mut draft = Self::default();
        draft.add(transcript);
        draft
    }
}

impl Transcript {
    /// Whether this is one request for the word `PARKED`, and that reply.
    pub fn is_acknowledgement(&self) -> bool {
        MeasureDraft::from(self).finish().only_acknowledged
    }
}
