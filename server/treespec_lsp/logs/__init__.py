"""From a pasted error to its explanation: `reading` finds it, and `explaining` says what to do."""
