"""A river pipeline as a candidate, and the Selector as a step of another."""

from river import compose, datasets, evaluate, linear_model, metrics, preprocessing

from streamsel import Selector, learners

selector = Selector(
    {
        "vfi": learners.VFI(),
        "logistic": preprocessing.StandardScaler() | linear_model.LogisticRegression(),
        "forest": learners.Forest(),
    }
)
model = compose.Discard("ip_in_url") | selector

print(evaluate.progressive_val_score(datasets.Phishing(), model, metrics.Accuracy()))
for name, weight in selector.weights.items():
    print(f"{name}: {weight:.0%} of the weight")
