package inventory

// Ambiguous reports whether NetworkOf can return anything.
func (inv *Inventory) Ambiguous() bool { return len(inv.observers) > 0 }
