"""The profiler: records when and on which compute unit each group of a launch ran."""
