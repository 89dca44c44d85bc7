package inventory

import "cmp"

// alignZones goes over to zone ids if the listings show that accounts name the zones differently. Otherwise the names
// stay, since other inventories use those.
func (b *builder) alignZones() {
	if !namesDiffer(b.interfaces) {
		return
	}
	for i := range b.interfaces {
		eni := &b.interfaces[i]
		eni.zone = cmp.Or(eni.zoneID, eni.zone)
	}
}

func namesDiffer(interfaces []networkInterface) bool {
	ids := map[string]string{}
	names := map[string]string{}
	for _, eni := range interfaces {
		if eni.zone == "" || eni.zoneID == "" {
			continue
		}
		if cmp.Or(ids[eni.zone], eni.zoneID) != eni.zoneID || cmp.Or(names[eni.zoneID], eni.zone) != eni.zone {
			return true
		}
		ids[eni.zone] = eni.zoneID
		names[eni.zoneID] = eni.zone
	}
	return false
}
