// The shape of an OpenMP directive: what follows `#pragma`, after macro expansion.
//
// OpenMP reserves no word, so the grammar knows none: the tables in src/front/directive say which words
// make the name and what each clause takes. Expressions stay runs of atoms for the C front end.
//
// To regenerate src/parser.c, run `tree-sitter generate --abi 14` in this folder.

const separated = (rule, separator) => seq(optional(rule), repeat(seq(separator, optional(rule))));

module.exports = grammar({
  name: 'openmp',

  rules: {
    directive: $ => repeat(choice($.part, ',', $.stray)),

    // A word of the name, or a clause.
    part: $ => prec.right(seq($.word, optional($.arguments))),
    stray: $ => choice($.constant, $.operator, $.access, $.arguments, $.subscript, $.braces,
      $.condition, ':'),

    // `(always, to : a[0:n], b)` has two fields of two terms each.
    arguments: $ => seq('(', separated($.field, ':'), ')'),
    field: $ => repeat1(choice($.term, ',')),
    term: $ => prec.right(repeat1($._atom)),

    _atom: $ => choice($.word, $.constant, $.operator, $.access, $.arguments, $.subscript,
      $.braces, $.condition),

    // An array element or an array section.
    subscript: $ => seq('[', separated($.bound, ':'), ']'),
    bound: $ => repeat1(choice($._atom, ',')),

    // The middle of `a ? b : c`, whose colon divides nothing.
    condition: $ => seq('?', optional($.bound), ':'),
    braces: $ => seq('{', separated($.bound, ':'), '}'),

    word: _ => /[A-Za-z_]\w*/,
    constant: _ => /\d\w*/,
    access: _ => token(prec(1, choice('.', '->', '::'))),
    operator: _ => /[-+*\/%&|^~!<>=;#]+/,
  },
});
