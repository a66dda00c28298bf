"""A small hardware shop's search log, with rules planted in it and with traps beside them."""

import random

import pyarrow as pa
import pyarrow.parquet as pq

from querysim import pipelines, tables

# The words that people put before a product, and that its titles hold too.
KINDS = {
    "range": "gas electric induction white black compact slim double",
    "refrigerator": "mini tall narrow garage white black drawer retro",
    "air conditioner": "portable window quiet smart ducted split small large",
    "cable": "red green patch flat long short shielded braided",
    "toilet": "round elongated low flush corner modern tankless compact",
    "mailbox": "locking copper rural brass cast wooden",
    "fire pit": "stone round iron patio propane square",
    "drill": "cordless hammer brushless angle impact light",
    "blower": "leaf backpack handheld corded garden yard",
    "shelf": "oak maple pine floating corner glass",
}
# What titles say of each product without being asked.
EXTRAS = {
    "range": "oven burner convection cooktop knobs",
    "refrigerator": "freezer ice crisper frost dispenser",
    "air conditioner": "btu cooling remote dehumidifier thermostat",
    "cable": "ethernet snagless network plug gigabit",
    "toilet": "bowl seat gpf piece siphon",
    "mailbox": "post flag letter parcel mount",
    "fire pit": "spark screen poker log grate",
    "drill": "chuck driver battery charger torque",
    "blower": "mph cfm nozzle vacuum mulcher",
    "shelf": "bracket ledge board decorative wall",
}
# What people type for a product, beside its name.
TYPED = {"range": "stove", "refrigerator": "fridge", "air conditioner": "ac"}
# Queries that one person typed, and the products that they found.
SLIPS = {
    "round toliet": "round toilet",
    "locking mail box": "locking mailbox",
    "stone firepit": "stone fire pit",
    "zorblatt toilet": "modern toilet",
}
VOLTS = 12, 18, 20, 24, 40


def shop_rows():
    """A table of query, snippet and clicks, in which only "gas stove" was searched by several."""
    chance, rows = random.Random(0), []

    def add(query, wanted):
        product = next(name for name in KINDS if wanted.endswith(name))
        for _ in range(4):
            extras = chance.sample(EXTRAS[product].split(), 3)
            words = [chance.choice(["Acme", "Borel", "Corvo"]), *extras[:2], wanted, extras[2]]
            rows.append((query, f"{' '.join(words).title()} No{len(rows)}"))

    for product, kinds in KINDS.items():
        for kind in kinds.split():
            for name in filter(None, (product, TYPED.get(product))):
                add(f"{kind} {name}", f"{kind} {product}")
    for query, wanted in SLIPS.items():
        add(query, wanted)
    for volts in VOLTS:
        add(f"{volts} volt cordless drill", f"{volts} volt cordless drill")
        if volts < max(VOLTS):
            add(f"{volts}v drill", f"{volts} volt hammer drill")
    queries, snippets = zip(*rows, strict=True)
    clicks = [50 if query == "gas stove" else 1 for query in queries]
    return pa.table({"query": queries, "snippet": snippets, "clicks": clicks})


def build_shop(path, rows=None, **settings):
    """Build a model at `path` from the shop's `rows`, saved beside it, with clicks as weights."""
    pq.write_table(shop_rows() if rows is None else rows, dump := path.with_suffix(".parquet"))
    pipelines.build(dump, path, settings=settings, options=tables.ReadOptions({"weight": "clicks"}))
    return dump
