"""Pure verdicts, from (what we knew, a report, the decisions, now) to evidence. No I/O."""
