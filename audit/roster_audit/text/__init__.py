"""Judge text that reaches the model: deobfuscate it, label words, match cues, score them."""
