//! Step 7, first half: the rules of policies.json. `swytchcode_policy` decides; this gives it the facts and the history.

use std::sync::Arc;

use swytchcode_policy::{Facts, History, HistoryUse, ToolPolicies, Verdict};

use super::Context;
use super::action::Action;
use super::permissions::Permitted;
use super::values::Values;
use crate::history::Ledger;
use crate::state::Change;
use crate::tool::Callable;
use crate::{Category, Error, Result};

/// An action with what the rules make of it. Only the approval gate takes it, and refuses what they refuse.
pub(super) struct Judged {
    pub action: Action,
    pub verdict: Verdict,
    pub rules: Arc<ToolPolicies>,
    /// Set where the verdict rests on history, and so has to be reached again when the budget is spent.
    pub case: Option<Box<Case>>,
    _made_here: (),
}

/// All that the rules read of a call, apart from its request, which the credential will change.
pub(super) struct Case {
    tool: String,
    values: Values,
    variables: Vec<Option<String>>,
    pub asked: HistoryUse,
}

pub(super) async fn check(permitted: Permitted, tool: &Callable, context: &Context<'_>) -> Result<Judged> {
    let (action, rules) = (permitted.into_inner(), tool.policies(context.project)?.clone());
    if rules.is_empty() {
        return Ok(Judged { action, verdict: Verdict::Allow { rule: None }, rules, case: None, _made_here: () });
    }
    let variables = rules.variables().iter().map(|name| context.call.env.get(name)).collect::<Result<Vec<_>>>()?;
    let hides = |name: &str| action.hides(name);
    let asked = || with_facts(tool.id(), action.values(), &variables, &hides, |facts| rules.history_use(facts));
    let decide =
        |history| with_facts(tool.id(), action.values(), &variables, &hides, |facts| rules.decide(facts, &history));
    let (verdict, case) = if !rules.has_history() {
        (decide(History::default()), None)
    } else if matches!(&action, Action::Perform(plan) if plan.is_resumed) {
        // A run that goes on has spent its budget, and is not held against it a second time. All other rules hold.
        let seen = Box::pin(read_history(asked(), context)).await?.seen;
        (decide(History { seen, ..History::default() }), None)
    } else {
        let case = Case {
            tool: tool.id().to_owned(),
            values: action.values().clone(),
            asked: asked(),
            variables: variables.iter().map(|value| value.map(str::to_owned)).collect(),
        };
        let judge = async {
            let mut change = context.state()?.begin(context.tenant()).await?;
            let (verdict, _) = case.decide(&rules, &hides, &mut *change, context).await?;
            Ok::<_, Error>(change.commit().await.map(|()| verdict)?)
        };
        (Box::pin(judge).await?, Some(Box::new(case)))
    };
    Ok(Judged { action, verdict, rules, case, _made_here: () })
}

/// Refuses a workflow's step before its turn, where no value that earlier steps give could save it.
pub(super) async fn check_ahead(
    action: &Action,
    deferred: &[&str],
    tool: &Callable,
    context: &Context<'_>,
) -> Result<()> {
    let rules = tool.policies(context.project)?;
    let variables = rules.variables().iter().map(|name| context.call.env.get(name)).collect::<Result<Vec<_>>>()?;
    let (id, values, hides) = (tool.id(), action.values(), |name: &str| action.hides(name));
    let mut history = History::default();
    if rules.has_history() {
        let asked = with_facts(id, values, &variables, &hides, |facts| rules.history_use(facts));
        history = read_history(asked, context).await?;
    }
    let verdict = with_facts(id, values, &variables, &hides, |facts| rules.certain_refusal(facts, deferred, &history));
    verdict.as_ref().and_then(refusal).map_or(Ok(()), Err)
}

/// For a verdict that nothing is spent on, so its transaction is not committed.
async fn read_history(asked: HistoryUse, context: &Context<'_>) -> Result<History> {
    let mut change = context.state()?.begin(context.tenant()).await?;
    Ok(ledger(context).read(&mut *change, &asked).await?)
}

impl Case {
    /// The verdict on the history as `change` sees it.
    pub async fn decide(
        &self,
        rules: &ToolPolicies,
        hides: &(dyn Fn(&str) -> bool + Sync),
        change: Change<'_>,
        context: &Context<'_>,
    ) -> Result<(Verdict, History)> {
        let history = ledger(context).read(change, &self.asked).await?;
        let variables: Vec<_> = self.variables.iter().map(Option::as_deref).collect();
        Ok((with_facts(&self.tool, &self.values, &variables, hides, |facts| rules.decide(facts, &history)), history))
    }
}

pub(super) fn ledger(context: &Context<'_>) -> Ledger {
    Ledger::new(context.project.settings.mode, context.tenant())
}

fn with_facts<T>(
    tool: &str,
    values: &Values,
    variables: &[Option<&str>],
    hides: &(dyn Fn(&str) -> bool + Sync),
    judge: impl FnOnce(&Facts<'_>) -> T,
) -> T {
    let parameters: Vec<_> = values.parameters.iter().map(|(name, value)| (name.as_str(), value)).collect();
    let texts: Vec<_> = values
        .attachments
        .iter()
        .map(|bytes| crate::decode(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes)))
        .collect();
    let attachments: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
    let (http_method, body) = (values.method.as_deref(), values.body.as_deref());
    judge(&Facts { tool, http_method, parameters: &parameters, body, attachments: &attachments, variables, hides })
}

/// The refusal that a verdict is, if it is one.
pub(super) fn refusal(verdict: &Verdict) -> Option<Error> {
    let (category, rule, message, next_step) = match verdict {
        Verdict::Allow { .. } | Verdict::Approval { .. } => return None,
        Verdict::Block { rule, message, hint, is_rate_limit: true } => {
            (Category::RateLimit, rule, message, hint.as_deref().unwrap_or("Wait, then try again."))
        }
        Verdict::Block { rule, message, hint, .. } => {
            let advice = "Do not repeat this call. Only the project's owner can change policies.json.";
            (Category::PolicyDenied, rule, message, hint.as_deref().unwrap_or(advice))
        }
        Verdict::Error { rule, message } => {
            (Category::PolicyError, rule, message, "Correct the rule. `swytchcode policy validate` checks the file.")
        }
    };
    Some(Error::new(category, message, next_step).retryable(category == Category::RateLimit).by_rule(rule.clone()))
}
