"""Every way in: imports, hooks' captures and live turns. Nothing here prompts or prints.

An import (`imports`, `import_job`) goes through these steps:

1. `discovery` finds the files, and the source that reads each.
2. `survey` reads each file once, to count it and match its chats with stored ones (`matching`, `overlap`).
3. The caller answers the open questions: which chat is which (`ordering`), and who is who (`senders`).
4. `export_writer` reads each file again and commits batches, through one `ChatWriter` a chat.

A coding transcript is parsed once for both (`transcript_cache`), and a `worker` may share that and the indexing.
`exclusions` and `markers` filter both readings. `capture` feeds a growing transcript to the same writer, and `live`
stores a bot's turns. `collisions` decides for all three what a turn is when its id is taken.
"""
