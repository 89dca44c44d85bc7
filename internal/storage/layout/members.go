package layout

// Cluster is the namespace of what the members keep about each other. A migration moves it, and a backup leaves it out:
// so a restored store has an id of its own, and misses no member.
const Cluster = "_cluster"
