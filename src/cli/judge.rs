//! `agents judge`.

use std::process::ExitCode;

use anyhow::Result;

use super::args::Judge;
use super::{exit, output};
use crate::api::{self, Claim, Connection};
use crate::base::text::printable;

pub async fn run(Connection { mut client, caller }: Connection, wanted: Judge) -> Result<ExitCode> {
    let request = api::JudgeRequest {
        conversation: wanted.conversation,
        with_agent: wanted.agent.unwrap_or_default(),
        caller: Some(caller),
    };
    let judgement = client.judge(request).await?.into_inner();
    output::warn_all(&judgement.warnings);
    if wanted.json {
        output::json_array(judgement.claims.iter().map(Claim::to_json))?;
    } else {
        for claim in &judgement.claims {
            let [words, evidence] =
                [&claim.claim, &claim.evidence].map(|it| printable(it, usize::MAX));
            output::line(format_args!("{}: {words}\n    {evidence}", claim.label()))?;
        }
        output::line(judgement.tally())?;
    }
    let fails = wanted.check && judgement.claims.iter().any(|claim| claim.stands);
    Ok(if fails { exit::FAILURE } else { exit::SUCCESS }.into())
}
