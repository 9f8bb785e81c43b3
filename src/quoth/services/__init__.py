"""The wiring under `Memory` and `AgentMemory`. A hook opens a memory on every turn, so each part loads on first use."""
