"""A command for componentize-py: JSON, regular expressions and hashing from the standard library."""

import hashlib
import json
import re
from collections import Counter


class Run:
    def run(self) -> None:
        text = json.dumps([{"id": n, "name": f"item-{n * n % 97}"} for n in range(2000)])
        names = Counter(re.findall(r"item-\d+", text))
        print(len(json.loads(text)), len(names), hashlib.sha256(text.encode()).hexdigest()[:16])
