"""Starting from a trained model that many selectors, its *tenants*, share."""
