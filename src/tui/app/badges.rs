//! The states of a session, each of which a row shows as one sign.

use std::time::Duration;

use ratatui::style::Style;

use super::App;
use crate::session::{Liveness, Session, Time};
use crate::tui::theme::Theme;

/// The header warns of a week's expiries. A row does only this near to its own.
const NEAR_EXPIRY: Duration = Duration::from_secs(3 * 86_400);

/// In order of importance: a row that is short of room shows the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Badge {
    /// How it matches, if it lacks a word of the search.
    Loose(&'static str),
    Live,
    PerhapsLive,
    Expiring,
    Vaulted,
    ThisPane,
    Pinned,
    Archived,
    Hidden,
    Parked,
    OtherProfile,
}

impl Badge {
    /// For the help.
    pub const EXPLAINED: [(Self, &str); 11] = [
        (Self::Live, "Live: in use"),
        (Self::PerhapsLive, "Recently active, so perhaps in use"),
        (Self::ThisPane, "The session that last ran in this terminal"),
        (Self::Expiring, "Its agent may delete it within three days. The vault or a pin keeps it"),
        (Self::Vaulted, "Only in the vault, from the machine after ⌂. Resuming restores it"),
        (Self::Pinned, "Pinned"),
        (Self::Archived, "Archived"),
        (Self::Hidden, "Hidden from its agent's own list"),
        (Self::Parked, "Parked: a title that is reserved for later"),
        (Self::OtherProfile, "Of another profile"),
        (Self::Loose(""), "A loose match: it lacks a word of the search"),
    ];

    pub fn sign(self) -> &'static str {
        self.sign_and_name().0
    }

    pub fn name(self) -> &'static str {
        self.sign_and_name().1
    }

    fn sign_and_name(self) -> (&'static str, &'static str) {
        match self {
            Self::Loose(how) => ("≈", how),
            Self::Live => ("◆", "live"),
            Self::PerhapsLive => ("◇", "perhaps live"),
            Self::Expiring => ("!", "expiring"),
            Self::Vaulted => ("▽", "vaulted"),
            Self::ThisPane => ("»", "this pane"),
            Self::Pinned => ("★", "pinned"),
            Self::Archived => ("≡", "archived"),
            Self::Hidden => ("-", "hidden"),
            Self::Parked => ("□", "parked"),
            Self::OtherProfile => ("@", "other profile"),
        }
    }

    pub fn style(self, theme: &Theme) -> Style {
        match self {
            Self::Live | Self::PerhapsLive => theme.good,
            Self::Expiring => theme.danger.patch(theme.strong),
            Self::Vaulted | Self::ThisPane | Self::Pinned => theme.accent,
            Self::Archived | Self::OtherProfile => theme.warning,
            Self::Loose(_) | Self::Hidden | Self::Parked => theme.dim,
        }
    }
}

impl App {
    pub fn badges(&self, session: &Session, now: Time) -> Vec<Badge> {
        let liveness = session.liveness(now);
        let is_near = session.expires_at.is_some_and(|at| at <= now.plus(NEAR_EXPIRY));
        let badges = [
            (Badge::Live, matches!(liveness, Liveness::Firm(_))),
            (Badge::PerhapsLive, matches!(liveness, Liveness::Guess(_))),
            (Badge::Expiring, is_near && self.is_at_risk(session)),
            (Badge::Vaulted, session.vaulted.is_some()),
            (Badge::ThisPane, self.about.own_session.as_ref() == Some(&session.key)),
            (Badge::Pinned, session.pinned),
            (Badge::Archived, session.archived),
            (Badge::Hidden, session.hidden),
            (Badge::Parked, session.is_parked()),
            (Badge::OtherProfile, self.about.other_profile(&session.key).is_some()),
        ];
        badges.into_iter().filter_map(|(badge, holds)| holds.then_some(badge)).collect()
    }
}
