"""Tell Slack, Teams, webhooks and Splunk what happened.

events -> compose (notices, chat, webhook, ocsf) -> stored messages -> sending -> retries
"""
