"""Word count's reducer, as tutorials write it."""

import sys

current, total = "", 0
for line in sys.stdin:
    word, count = line.split("\t")
    if word != current:
        if total:
            print(f"{current}\t{total}")
        current, total = word, 0
    total += int(count)
if total:
    print(f"{current}\t{total}")
