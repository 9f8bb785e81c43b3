"""Keeping forgotten messages out of later imports, by the markers that a forget leaves.

A message with an id of the source's leaves a hash of it (`keys`), which is looked up. Any other leaves a marker of
its place, time and sender, and a share in a lossy fingerprint (`runs`). To find those turns, `recognition` picks the
conversations that a chat may be, and `pairing` aligns the two `outline`s. `filter` then leaves the turns out.
"""
