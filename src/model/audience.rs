//! What of a run is kept from readers who are not signed in.

use super::Run;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    SignedIn,
    /// Let in by `--public-read` alone.
    Public,
}

impl Run {
    /// Takes out what the audience may not see. Verdicts stay the same.
    pub fn restrict_to(&mut self, audience: Audience) {
        if audience == Audience::Public {
            self.concealed_command = std::mem::take(&mut self.command);
        }
    }

    /// For comparing only, since it may be concealed.
    pub(super) fn command_to_compare(&self) -> Option<&[String]> {
        let commands = [&self.command, &self.concealed_command];
        commands
            .into_iter()
            .find(|words| !words.is_empty())
            .map(Vec::as_slice)
    }
}
