//! `agents judge`: what an agent claimed, against what its tools printed.
