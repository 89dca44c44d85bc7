// Sums TCP and UDP packets by connection, and notes who opened each. It leaves every packet as it was, and copies no
// payload but that of DNS answers.
// After a change, run `go generate ./internal/agent/probe`. layout.go mirrors the structures.

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>

#define SECTION(name) __attribute__((section(name), used))
#define INLINE static inline __attribute__((always_inline))
#define swap16 __builtin_bswap16 // the object is little-endian
#define swap32 __builtin_bswap32

#define TCX_NEXT -1
#define ALLOW 1
#define DNS_PORT 53
#define DNS_HEADER 12
// What resolvers ask answers to keep within.
#define MAX_ANSWER 1232
#define MAX_VLAN_TAGS 2
#define MAX_EXTENSION_HEADERS 8
// Longer than a packet waits inside a host, which is longest while a neighbour's address is resolved.
#define HANDOVER_NS 3000000000LL

static void *(*lookup)(void *map, const void *key) = (void *)BPF_FUNC_map_lookup_elem;
static long (*update)(void *map, const void *key, const void *value, __u64 flags) = (void *)BPF_FUNC_map_update_elem;
static long (*load_bytes)(const void *skb, __u32 offset, void *to, __u32 size) = (void *)BPF_FUNC_skb_load_bytes;
static long (*load_relative)(const void *skb, __u32 offset, void *to, __u32 size, __u32 from) = (void *)BPF_FUNC_skb_load_bytes_relative;
static __u64 (*coarse_ns)(void) = (void *)BPF_FUNC_ktime_get_coarse_ns;
static __u64 (*socket_cookie)(void *context) = (void *)BPF_FUNC_get_socket_cookie;
static __u64 (*current_cgroup)(void) = (void *)BPF_FUNC_get_current_cgroup_id;
static __u64 (*current_ids)(void) = (void *)BPF_FUNC_get_current_pid_tgid;
static long (*current_program)(void *to, __u32 size) = (void *)BPF_FUNC_get_current_comm;
static long (*output)(void *ring, void *data, __u64 size, __u64 flags) = (void *)BPF_FUNC_ringbuf_output;
static void *(*reserve)(void *ring, __u64 size, __u64 flags) = (void *)BPF_FUNC_ringbuf_reserve;
static void (*submit)(void *data, __u64 flags) = (void *)BPF_FUNC_ringbuf_submit;

// IPv4 addresses are mapped into IPv6.
union address {
	__u64 halves[2];
	__u32 words[4];
	__u8 bytes[16];
};

struct key {
	union address addresses[2];
	__u16 ports[2];
	__u32 protocol;
};

// What one end has sent.
struct side {
	__u64 bytes, packets, last_ns;
	// The one place that counts it: twice the interface's index, and one more on the way out.
	__u32 place;
	__u8 syn, syn_ack, ack, first;
};

// The process that made a socket.
struct owner {
	__u64 cgroup;
	__u32 pid;
	// In a connection, the index of its end.
	__u32 end;
	char program[16];
};

struct connection {
	__u64 began_ns;
	struct side sides[2];
	struct owner owner;
};

struct answer {
	__u32 length;
	__u8 message[MAX_ANSWER];
};

enum miss { TABLE_FULL, UNREADABLE, MISSES };

struct map {
	__u32 type, key_size, value_size, max_entries, flags;
};

struct map connections SECTION("maps") = {BPF_MAP_TYPE_HASH, sizeof(struct key), sizeof(struct connection), 1};
// The ports of fragmented datagrams, under a key that has the datagram's id in their place.
struct map fragments SECTION("maps") = {BPF_MAP_TYPE_LRU_HASH, sizeof(struct key), sizeof(__u32), 4096};
struct map misses SECTION("maps") = {BPF_MAP_TYPE_PERCPU_ARRAY, sizeof(__u32), sizeof(__u64), MISSES};
// By the socket's cookie. An entry is needed only until the socket's first packet.
struct map owners SECTION("maps") = {BPF_MAP_TYPE_LRU_HASH, sizeof(__u64), sizeof(struct owner), 16384};
// The owners that have been put in newcomers, so that they are looked at while they live.
struct map announced SECTION("maps") = {BPF_MAP_TYPE_LRU_HASH, sizeof(struct owner), sizeof(__u32), 4096};
struct map newcomers SECTION("maps") = {BPF_MAP_TYPE_RINGBUF, 0, 0, 1 << 16};
struct map answers SECTION("maps") = {BPF_MAP_TYPE_RINGBUF, 0, 0, 1 << 21};
// Its one value is not zero if DNS answers are wanted.
struct map read_dns SECTION("maps") = {BPF_MAP_TYPE_ARRAY, sizeof(__u32), sizeof(__u32), 1};

const char source_hash[] SECTION("source") = SOURCE_HASH;

enum fragment { WHOLE, FIRST, LATER };
enum outcome { COUNT, IGNORE, BROKEN };

struct packet {
	// The sender is first.
	struct key key;
	// Where the IP header starts, how long the headers read since then are, and the length from there to the end.
	__u32 start, headers, length;
	__u32 fragment, datagram, tcp_flags;
};

// Without CAP_PERFMON, the kernel wants the destination to have been written before.
// Without Ethernet the link's header may have any length, so offsets count from the IP header.
INLINE long load(struct __sk_buff *skb, int ethernet, __u32 offset, void *to, __u32 size)
{
	return ethernet ? load_bytes(skb, offset, to, size) : load_relative(skb, offset, to, size, BPF_HDR_START_NET);
}

INLINE int unicast4(__u32 address)
{
	__u8 first = address;
	return first != 0 && address != ~0U && (first & 0xf0) != 224;
}

INLINE int unicast6(union address *address)
{
	int loopback = address->halves[0] == 0 && address->words[2] == 0 && address->words[3] == swap32(1);
	return loopback || (address->halves[0] != 0 && address->bytes[0] != 0xff);
}

INLINE enum outcome read_ipv4(struct __sk_buff *skb, int ethernet, struct packet *p)
{
	struct iphdr ip = {};
	if (load(skb, ethernet, p->start, &ip, sizeof(ip)) || ip.ihl < 5)
		return BROKEN;
	if (!unicast4(ip.saddr) || !unicast4(ip.daddr))
		return IGNORE;
	p->key.addresses[0].words[2] = p->key.addresses[1].words[2] = swap32(0xffff);
	p->key.addresses[0].words[3] = ip.saddr;
	p->key.addresses[1].words[3] = ip.daddr;
	p->key.protocol = ip.protocol;
	p->headers = ip.ihl * 4;
	p->length = swap16(ip.tot_len);
	p->datagram = ip.id;
	p->fragment = ip.frag_off & swap16(0x1fff) ? LATER : ip.frag_off & swap16(0x2000) ? FIRST : WHOLE;
	return COUNT;
}

INLINE enum outcome read_ipv6(struct __sk_buff *skb, int ethernet, struct packet *p)
{
	struct ipv6hdr ip = {};
	if (load(skb, ethernet, p->start, &ip, sizeof(ip)))
		return BROKEN;
	__builtin_memcpy(&p->key.addresses[0], &ip.saddr, sizeof(ip.saddr));
	__builtin_memcpy(&p->key.addresses[1], &ip.daddr, sizeof(ip.daddr));
	if (!unicast6(&p->key.addresses[0]) || !unicast6(&p->key.addresses[1]))
		return IGNORE;
	p->key.protocol = ip.nexthdr;
	p->headers = sizeof(ip);
	p->length = ip.payload_len ? swap16(ip.payload_len) + sizeof(ip) : 0;

#pragma unroll
	for (int i = 0; i <= MAX_EXTENSION_HEADERS; i++) {
		struct {
			__u8 next, length;
			__u16 offset;
			__u32 id;
		} header = {};
		__u32 kind = p->key.protocol;
		if (kind != IPPROTO_HOPOPTS && kind != IPPROTO_ROUTING && kind != IPPROTO_DSTOPTS && kind != IPPROTO_AH && kind != IPPROTO_FRAGMENT)
			return COUNT;
		if (load(skb, ethernet, p->start + p->headers, &header, sizeof(header)))
			return BROKEN;
		p->key.protocol = header.next;
		p->headers += kind == IPPROTO_FRAGMENT ? 8 : kind == IPPROTO_AH ? (header.length + 2) * 4 : (header.length + 1) * 8;
		if (kind == IPPROTO_FRAGMENT) {
			p->datagram = header.id;
			p->fragment = header.offset & swap16(0xfff8) ? LATER : FIRST;
			if (p->fragment == LATER)
				return COUNT;
		}
	}
	return BROKEN;
}

INLINE enum outcome read_ports(struct __sk_buff *skb, int ethernet, struct packet *p)
{
	struct {
		__u16 ports[2];
		__u32 sequence, acknowledged;
		__u8 words, flags;
	} header = {};
	if (p->key.protocol == IPPROTO_TCP) {
		if (load(skb, ethernet, p->start + p->headers, &header, 14))
			return BROKEN;
		p->headers += (header.words >> 4) * 4;
		p->tcp_flags = header.flags;
	} else {
		if (load(skb, ethernet, p->start + p->headers, &header, sizeof(header.ports)))
			return BROKEN;
		p->headers += 8;
	}
	p->key.ports[0] = swap16(header.ports[0]);
	p->key.ports[1] = swap16(header.ports[1]);
	return COUNT;
}

// Only a datagram's first fragment has its ports.
INLINE enum outcome share_ports(struct packet *p)
{
	struct key datagram = p->key;
	__builtin_memcpy(datagram.ports, &p->datagram, sizeof(datagram.ports));
	if (p->fragment == FIRST) {
		update(&fragments, &datagram, p->key.ports, BPF_ANY);
		return COUNT;
	}
	__u16 *ports = lookup(&fragments, &datagram);
	if (!ports)
		return BROKEN;
	__builtin_memcpy(p->key.ports, ports, sizeof(p->key.ports));
	return COUNT;
}

INLINE enum outcome read_packet(struct __sk_buff *skb, int ethernet, struct packet *p)
{
	__u16 type = skb->protocol;
	p->start = ethernet ? ETH_HLEN : 0;
	// On the way out, the packet's own note of its type need not tell of the tags in it.
	if (ethernet && load_bytes(skb, ETH_HLEN - sizeof(type), &type, sizeof(type)))
		return IGNORE;
#pragma unroll
	for (int i = 0; i < MAX_VLAN_TAGS; i++) {
		if (type != swap16(ETH_P_8021Q) && type != swap16(ETH_P_8021AD))
			break;
		if (load(skb, ethernet, p->start + 2, &type, sizeof(type)))
			return BROKEN;
		p->start += 4;
	}

	enum outcome outcome = IGNORE;
	if (type == swap16(ETH_P_IP))
		outcome = read_ipv4(skb, ethernet, p);
	else if (type == swap16(ETH_P_IPV6))
		outcome = read_ipv6(skb, ethernet, p);
	if (outcome != COUNT)
		return outcome;
	if (p->key.protocol != IPPROTO_TCP && p->key.protocol != IPPROTO_UDP)
		return IGNORE;
	if (p->length == 0) // an offloaded packet of over 64 KiB
		p->length = skb->len - p->start;
	if (p->fragment != LATER)
		outcome = read_ports(skb, ethernet, p);
	return outcome == COUNT && p->fragment != WHOLE ? share_ports(p) : outcome;
}

INLINE void miss(__u32 reason)
{
	__u64 *count = lookup(&misses, &reason);
	if (count)
		__sync_fetch_and_add(count, 1);
}

// Both directions share a key. It returns the sender's index in that, or -1 if a socket is talking to itself.
INLINE int order_ends(struct key *key)
{
	union address from = key->addresses[0], to = key->addresses[1];
	if (from.halves[0] == to.halves[0] && from.halves[1] == to.halves[1]) {
		if (key->ports[0] <= key->ports[1])
			return key->ports[0] == key->ports[1] ? -1 : 0;
	} else if (from.halves[0] != to.halves[0] ? from.halves[0] < to.halves[0] : from.halves[1] < to.halves[1]) {
		return 0;
	}
	__u16 port = key->ports[0];
	key->addresses[0] = to, key->addresses[1] = from;
	key->ports[0] = key->ports[1], key->ports[1] = port;
	return 1;
}

INLINE struct connection *find(struct key *key, int sender, __u64 now)
{
	struct connection *found = lookup(&connections, key);
	if (found)
		return found;
	struct connection made = {.began_ns = now, .sides = {{.first = !sender}, {.first = sender}}};
	update(&connections, key, &made, BPF_NOEXIST); // another CPU may be quicker
	return lookup(&connections, key);
}

enum { SYN = 0x02, RST = 0x04, ACK = 0x10 };

INLINE void add(struct side *side, struct packet *p, __u32 segment_size)
{
	__u32 flags = p->tcp_flags & (SYN | RST | ACK);
	if (flags == ACK)
		side->ack = 1;
	else if (flags == SYN)
		side->syn = 1;
	else if (flags == (SYN | ACK))
		side->syn_ack = 1;

	// An offloaded packet is several on the wire, each with the headers. Virtual devices leave gso_segs unset.
	__u64 packets = 1;
	if (segment_size && p->length > p->headers)
		packets = (p->length - p->headers + segment_size - 1) / segment_size;
	__sync_fetch_and_add(&side->bytes, p->length + (packets - 1) * p->headers);
	__sync_fetch_and_add(&side->packets, packets);
}

INLINE void note_owner(struct __sk_buff *skb, struct connection *connection, int sender)
{
	__u64 cookie = socket_cookie(skb);
	struct owner *owner = cookie ? lookup(&owners, &cookie) : 0;
	if (!owner)
		return;
	connection->owner = *owner;
	connection->owner.end = sender;
}

INLINE void copy_answer(struct __sk_buff *skb, int ethernet, struct packet *p)
{
	__u32 only = 0;
	__u32 *wanted = lookup(&read_dns, &only);
	__u64 length = p->length - p->headers;
	asm volatile("" : "+r"(length)); // or the compiler would check one copy of it and pass another
	if (!wanted || !*wanted || length < DNS_HEADER || length > MAX_ANSWER)
		return;
	struct answer *answer = reserve(&answers, sizeof(*answer), 0);
	if (!answer)
		return;
	answer->length = load(skb, ethernet, p->start + p->headers, answer->message, length) ? 0 : length;
	submit(answer, 0);
}

INLINE void count(struct __sk_buff *skb, int ethernet, int leaving)
{
	struct packet p = {};
	enum outcome outcome = read_packet(skb, ethernet, &p);
	if (outcome == BROKEN)
		miss(UNREADABLE);
	int from_dns = p.key.protocol == IPPROTO_UDP && p.key.ports[0] == DNS_PORT && p.fragment == WHOLE;
	int sender = outcome == COUNT ? order_ends(&p.key) : -1;
	if (sender < 0)
		return;
	__u64 now = coarse_ns();
	struct connection *connection = find(&p.key, sender, now);
	if (!connection)
		return miss(TABLE_FULL);

	// A packet may cross many interfaces. The first to see a direction counts it, until that one falls silent.
	struct side *side = sender ? &connection->sides[1] : &connection->sides[0];
	__u32 place = skb->ifindex * 2 + leaving;
	if (side->place != place && side->place != 0 && (__s64)(now - side->last_ns) < HANDOVER_NS)
		return;
	side->last_ns = now;
	side->place = place;
	struct side *other = sender ? &connection->sides[0] : &connection->sides[1];
	if ((p.tcp_flags & (SYN | RST | ACK)) == SYN || (side->first && side->packets == 0))
		note_owner(skb, connection, sender);
	if (from_dns && other->packets > 0) // an answer that nobody asked for names nothing
		copy_answer(skb, ethernet, &p);
	add(side, &p, skb->gso_size);
}

#define PROGRAM(name, hook, ethernet, leaving) \
	SECTION("tcx/" hook) int name(struct __sk_buff *skb) \
	{ \
		count(skb, ethernet, leaving); \
		return TCX_NEXT; \
	}

PROGRAM(ethernet_in, "ingress", 1, 0)
PROGRAM(ethernet_out, "egress", 1, 1)
PROGRAM(bare_in, "ingress", 0, 0)
PROGRAM(bare_out, "egress", 0, 1)

SECTION("cgroup/sock_create") int note_socket(struct bpf_sock *socket)
{
	struct owner owner = {.cgroup = current_cgroup(), .pid = current_ids() >> 32};
	current_program(owner.program, sizeof(owner.program));
	__u64 cookie = socket_cookie(socket);
	update(&owners, &cookie, &owner, BPF_ANY);
	__u32 yes = 1;
	if (!lookup(&announced, &owner) && !update(&announced, &owner, &yes, BPF_NOEXIST))
		output(&newcomers, &owner, sizeof(owner), 0);
	return ALLOW;
}
