//! Learning how often to make each move, and how many moves make a draw.

mod pilot;
mod tuning;

pub use tuning::Chain;
