//! What happens in a headless turn, as it is shown and stored.
//!
//! Outcomes are stored as protocol buffers with these numbers, so they never change.

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
#[repr(i32)]
pub enum ActivityKind {
    Started = 0,
    Thinking = 1,
    /// A part of the reply, which follows on from the part before.
    Text = 2,
    ToolCall = 3,
    ToolResult = 4,
    /// A tool call needed an approval, which nobody could give.
    Denied = 5,
    /// Its text is the whole reply.
    Completion = 6,
    /// Its text is the reason.
    Error = 7,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Activity {
    #[prost(enumeration = "ActivityKind", tag = "1")]
    pub kind: i32,
    #[prost(string, tag = "2")]
    pub text: String,
    #[prost(string, tag = "3")]
    pub tool: String,
    #[prost(string, tag = "4")]
    pub call_id: String,
    /// Of a tool's result.
    #[prost(bool, tag = "5")]
    pub failed: bool,
    /// Of the turn so far.
    #[prost(uint64, tag = "6")]
    pub input_tokens: u64,
    #[prost(uint64, tag = "7")]
    pub output_tokens: u64,
    /// Of an error.
    #[prost(bool, tag = "8")]
    pub timed_out: bool,
    /// With `Started`, the turn's number.
    #[prost(uint64, tag = "9")]
    pub turn: u64,
    /// With `Started`, those of its launch.
    #[prost(string, repeated, tag = "10")]
    pub warnings: Vec<String>,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Outcome {
    #[prost(message, repeated, tag = "1")]
    pub activities: Vec<Activity>,
}

impl Activity {
    pub fn new(kind: ActivityKind, text: String) -> Activity {
        Activity { kind: kind.into(), text, ..Activity::default() }
    }
}
