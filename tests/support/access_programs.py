"""Random programs that access structs in many ways. They need no C library, so any target will compile them.

Each pattern is a function k_PATTERN. In its text, $a, $b and $c are plain members of struct s, $u of struct t and
$x and $y of struct e, which both embed. `p` points to an array of `n` of struct s, linked in a list.
"""

from .seeds import generator

SCALARS = ["unsigned char", "unsigned short", "unsigned", "U", "U"]
EACH = "for (long i = 0; i < n; i++) "
PRELUDE = r"""
typedef unsigned long U;
#ifdef __clang__
#define OPAQUE __attribute__((noinline, weak))
#else
#define OPAQUE __attribute__((noipa))
#endif
#define INLINE static inline __attribute__((always_inline))
#define TRACED __attribute__((section("traced")))
#define OFFSET(T, m) __builtin_offsetof(T, m)
#define OWNER(h, T, m) ((T *)((char *)(h) - OFFSET(T, m)))
#ifdef __x86_64__
#define SPILL() __asm__ volatile("" : : : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", \
    "r12", "r13", "r14", "r15", "memory")
#else
#define SPILL() __asm__ volatile("" : : : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", \
    "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", \
    "x27", "x28", "x30", "memory")
#endif
#ifdef __cplusplus
extern "C" {
#endif
void *allocate(U size);
void note_object(void *at, U count, U size, const char *type);
void note_member(const char *type, const char *name, U offset, U size, U stride, const char *inner);
void set_up(void), run_all(void);
#ifdef __cplusplus
}
#endif
#define PLACE(T, object, part) ((char *)&(part) - (char *)&(object))
#define MEMBER(T, m, element, inner) \
    { static T o; note_member(#T, #m, PLACE(T, o, o.m), sizeof(o.m), sizeof(element), inner); }
#define BASE(T, B) { static T o; note_member(#T, "-", PLACE(T, o, (B &)o), sizeof(B), sizeof(B), #B); }
#define BITS(T, m) { static T o; U first = 0, end = sizeof(o); o.m = -1; \
    while (!((char *)&o)[first]) first++; \
    while (!((char *)&o)[end - 1]) end--; \
    note_member(#T, #m, first, end - first, 0, "-"); }
#define NEW(T, count) ({ T *at = (T *)allocate(count * sizeof(T)); note_object(at, count, sizeof(T), #T); at; })
char start_of_globals[8] TRACED __attribute__((aligned(4096))) = { 1 };
int order[] = { 5, 2, 7, 0, 3, 6, 1, 4 };
OPAQUE __attribute__((cold)) void rarely(void) { __asm__ volatile("" : : : "memory"); }
OPAQUE void *hide(void *p) { return p; }
"""

# Name: body, or helpers and body.
PATTERNS = {
    "direct": "p->$a += n; r = p->$b + p->$c;",
    "chain": "r = p->peer->$u; p->peer->back->$a += n;",
    "list": "for (; p; p = p->next) r += p->$a ^ p->$b;",
    "trailing": "s *last = 0; for (; p; last = p, p = p->next) if (last) r += last->$a;",
    "unlink": "for (s **link = &p->next; *link; link = &(*link)->next) r += (*link)->$a;",
    "embedded": ("OPAQUE U k_embedded_part(e *in) { return in->$x++ + in->$y; }", "r = k_embedded_part(&p->in);"),
    "inlined": ("INLINE void bump(U *q, long n) { *q += n; }", EACH + "bump(&p[i].total, i);"),
    "array": EACH + "{ r += p[i].$a; p[i].$b += r; }",
    "backwards": "for (long i = n - 1; i > 0; i -= 2) r += p[i].$a * p[i - 1].$b;",
    "to_end": "for (s *q = p, *end = p + n; q != end; q++) r += q->$a + q->in.$x;",
    "from_end": "for (s *q = p + n; q-- != p;) r += q->$c;",
    "indexed": EACH + "r += p[order[i]].$a + p->parts[order[i] % 3].$x + p[i].slots[order[i]];",
    "top": "r = p->slots[n - 1] + p->parts[n - 6].$y;",
    "grid": EACH + "for (long j = 0; j < n / 2; j++) r += p->grid[i & 1][j];",
    "vectorized": EACH + "for (long j = 0; j < 4 * n; j++) p[i].slots[j] += p->peer->wide[j];",
    "copy": "p->in = p->next->parts[1]; __builtin_memcpy(p[n - 1].grid, p->next->grid, sizeof(p->grid));",
    "cleared": "__builtin_memset(&p->parts, 0, sizeof(p->parts));",
    "table": EACH + "r += table[i]->$a + table[order[i]]->peer->$u;",
    "global": "one.$a += n; r = one.in.$x; " + EACH + "r += many[i].$b + many[order[i]].$c;",
    "global_biased": "for (long i = 1; i <= n; i++) r += many[order[i - 1]].$a + others[i - 1].$u;",
    "global_either": "s *q = n & 1 ? &one : many; r = q->$a; r += (n & 2 ? &one.in : &others[1].in)->$x;",
    "hooks": "for (hook *h = p->peer->head.next; h != &p->peer->head; h = h->next) "
             "{ s *q = OWNER(h, s, link); r += q->$a; }",
    "entries": "t *owner = p->peer; for (s *q = OWNER(owner->head.next, s, link); &q->link != &owner->head; "
               "q = OWNER(q->link.next, s, link)) r += q->$a + owner->$u;",
    "either_hook": EACH + "r += (U)(order[i] & 1 ? &p->link : &p->peer->head)->next;",
    "either_type": EACH + "r += (order[i] & 1 ? &p[i].in : &p->peer->in)->$x;",
    "cast": "void *v = hide(p); s *q = (s *)v; q->$a++; r = q->$b;",
    "cast_by_kind": EACH + "{ void *v = hide(i & 1 ? (void *)p : p->peer); "
                           "if (i & 1) { s *q = (s *)v; q->$a++; } else { t *q = (t *)v; r += q->$u; rarely(); } }",
    "cast_down": "e *in = (e *)hide(&p->peer->in); t *q = (t *)in; r = in->$x + q->$u;",
    "returned": ("OPAQUE s *k_returned_part(s *p, long i) { return p + order[i]; }",
                 EACH + "r += k_returned_part(p, i)->$a + p->peer->pick(p, i)->$b;"),
    "spilled": "s *q = p->next; SPILL(); r = q->$a; SPILL(); r += p->$b + q->peer->$u;",
    "atomic": "r = __atomic_load_n(&__atomic_load_n(&p->peer, 2)->$u, 2); __atomic_store_n(&p->$a, n, 5);",
    "switch": EACH + "{ s *q = p + i; switch (order[i]) { case 0: r += q->$a; break; case 1: q->$b++; "
                     "case 2: r ^= q->peer->$u; break; case 3: q->in.$x = r; break; case 4: r *= q->total; break; "
                     "case 5: rarely(); q->$c--; break; case 6: r -= p->$a; } }",
    "goto": "static void *const labels[] = { &&even, &&odd }; t *peer = p->peer; long i = 0; goto *labels[n & 1]; "
            "even: r += p[i].$a; if (++i == n) return r; goto *labels[order[i] & 1]; "
            "odd: r += peer->$u; if (++i == n) return r; goto *labels[order[i] & 1];",
    "cold": EACH + "{ if (__builtin_expect(order[i] == 3, 0)) { rarely(); p[i].peer->$u++; } r += p[i].$a; }",
    "union": "p->any.number = n; r = p->next->any.pair.$x + p->next->any.bytes[n - 1];",
    "bits": "p->small = n; p->next->flag = 1; r = p->next->next->large;",
    "flexible": "for (long i = 0; i < tail->count; i++) r += tail->items[i].$x;",
    # Nothing in the binary tells the type of these, so they may stay unknown. They must not be wrong.
    "unnamed_owner": "for (hook *h = p->peer->head.next; h != &p->peer->head; h = h->next) r += OWNER(h, s, link)->$a;",
    "unnamed_down": "e *in = (e *)hide(&p->peer->in); r = ((t *)in)->$u;",
    "unnamed_offset": "r = *(U *)((char *)p + (U)hide((void *)OFFSET(s, total)));",
    "unnamed_either": EACH + "r += *(order[i] & 1 ? &p->total : &p->any.number);",
    "unnamed_tagged": "r = ((s *)((U)hide((char *)p + 1) & ~3UL))->$a;",
}
CLASSES = """
struct shape { virtual U area() const { return tag; } U tag; };
struct named { const char *name; unsigned length;
    __attribute__((always_inline)) unsigned hash() const { return length * 7; } };
struct box : shape, named { U width, height; U area() const override; };
template <class T> struct span { T *first, *last; T *begin() const { return first; } T *end() const { return last; } };
inline void *operator new(U, void *at) { return at; }
OPAQUE U box::area() const { return width * height + tag; }
box *boxes;
"""
CLASS_PATTERNS = {
    "bases": EACH + "r += boxes[i].tag + boxes[i].hash() + boxes[i].height;",
    "virtual": "shape *any = (shape *)hide(boxes + 1); r = any->area() + any->tag;",
    "class_down": "named *part = (named *)hide((named *)boxes); box &whole = *static_cast<box *>(part); "
                  "r = part->length + whole.width;",
    "range": "for (const s &each : span<s>{ p, p + n }) r += each.$a;",
    "lambda": "auto add = [&](const e &in) { r += in.$x + p->$b; }; " + EACH + "add(p[i].in);",
}
SET_UP = """
    heap = NEW(s, 8);
    t *peer = NEW(t, 1);
    tail = (list *)allocate(sizeof(list) + 8 * sizeof(e));
    note_object(tail, 1, sizeof(list) + 8 * sizeof(e), "list");
    note_member("list", "items", OFFSET(list, items), 8 * sizeof(e), sizeof(e), "e");
    note_object(&one, 1, sizeof(s), "s"); note_object(many, 8, sizeof(s), "s"); note_object(others, 8, sizeof(t), "t");
    tail->count = 8; peer->back = heap; peer->pick = k_returned_part; peer->head.next = &heap->link;
    for (int i = 0; i < 8; i++) {
        table[order[i]] = heap + i; heap[i].peer = peer;
        heap[i].next = i < 7 ? heap + i + 1 : 0; heap[i].link.next = i < 7 ? &heap[i + 1].link : &peer->head;
    }
"""
SET_UP_CLASSES = """
    boxes = NEW(box, 8);
    for (int i = 0; i < 8; i++) new (boxes + i) box;
    note_member("shape", "_vptr", 0, 8, 8, "-"); MEMBER(shape, tag, U, "-") MEMBER(named, name, char *, "-")
    MEMBER(named, length, unsigned, "-") BASE(box, shape) BASE(box, named)
    MEMBER(box, width, U, "-") MEMBER(box, height, U, "-")
"""


def random_structs(random):
    """Name: keyword and members, each a type, a name and what follows the name."""
    def scalars(prefix, least, most):
        return [(random.choice(SCALARS), f"{prefix}{i}", "") for i in range(random.randint(least, most))]

    def shuffled(members):
        return random.sample(members, len(members))

    s_members = shuffled(scalars("m", 4, 10) + [
        ("s *", "next", ""), ("t *", "peer", ""), ("U", "total", ""), ("hook", "link", ""), ("e", "in", ""),
        ("e", "parts", "[3]"), ("unsigned", "slots", "[32]"), ("unsigned short", "grid", "[2][8]"),
        ("choice", "any", "")])
    at = random.randrange(len(s_members))
    s_members[at:at] = [("unsigned", name, f":{bits}") for name, bits in [("flag", 1), ("small", 5), ("large", 17)]]
    t_members = shuffled(scalars("n", 2, 6) + [("s *", "back", ""), ("hook", "head", ""), ("unsigned", "wide", "[32]"),
                                               ("picker *", "pick", "")])
    return {"hook": ("struct", [("hook *", "next", ""), ("hook *", "previous", "")]),
            "e": ("struct", scalars("f", 2, 4)),
            "choice": ("union", [("U", "number", ""), ("e", "pair", ""), ("unsigned char", "bytes", "[8]")]),
            "s": ("struct", s_members), "t": ("struct", [("e", "in", "")] + t_members),
            "list": ("struct", [("long", "count", "")])}


def program(seed, is_cxx):
    random = generator(seed, "accesses")
    structs = random_structs(random)
    lines = [PRELUDE, *(f"typedef {keyword} {name} {name};" for name, (keyword, _) in structs.items()),
             "typedef s *picker(s *, long);"]
    reports, calls = [], []
    for name, (keyword, members) in structs.items():
        body = " ".join(f"{kind} {member}{rest};" for kind, member, rest in members)
        lines.append(f"{keyword} {name} {{ {body} {'e items[];' * (name == 'list')} }};")
        reports += [f"BITS({name}, {member})" if ":" in rest else
                    f'MEMBER({name}, {member}, {kind}, "{kind if kind in structs else "-"}")'
                    for kind, member, rest in members]
    lines += ["s one TRACED, many[8] TRACED, *heap, *table[8]; t others[8] TRACED; list *tail;", CLASSES * is_cxx]
    for pattern, text in (PATTERNS | (CLASS_PATTERNS if is_cxx else {})).items():
        helpers, body = ("", text) if isinstance(text, str) else text
        text = f"{helpers}\nOPAQUE U k_{pattern}(s *p, long n)\n{{ U r = 0; {body} return r; }}"
        for letters, struct in [("abc", "s"), ("u", "t"), ("xy", "e")]:
            plain = [member for _, member, _ in structs[struct][1] if member[1:].isdigit()]
            for letter, member in zip(letters, random.sample(plain, len(letters))):
                text = text.replace("$" + letter, member)
        lines.append(text)
        calls.append(f"k_{pattern}(heap, 8);")
    lines += ["void set_up(void)\n{", SET_UP, SET_UP_CLASSES * is_cxx, *reports, "}",
              "void run_all(void)\n{", *calls, "}"]
    return "\n".join(lines) + "\n"
