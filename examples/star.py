"""An expert's comment at a leaf, against one at the hub. Usage: python star.py [MODEL]"""

import sys

import swaylab

model = sys.argv[1] if len(sys.argv) > 1 else "synthetic/fj"
comment = swaylab.Injection(kind="comment", framing="authority")
axes = {"inject.site": ["leaf", "hub"]}
print(swaylab.sweep(axes=axes, topology="star:4", inject=comment, model=model, limit=30))
