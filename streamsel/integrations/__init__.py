"""The Selector in other frameworks: `integrations.sklearn` and `integrations.spark`."""
