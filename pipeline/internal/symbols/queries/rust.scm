(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(struct_item name: (_) @name) @struct
(union_item name: (_) @name) @struct
(enum_item name: (_) @name) @enum
(enum_variant name: (_) @name) @constant
(trait_item name: (_) @name) @interface
(type_item name: (_) @name) @type
(const_item name: (_) @name) @constant
(static_item name: (_) @name) @variable
(mod_item name: (_) @name) @module
(macro_definition name: (_) @name) @macro
(field_declaration name: (_) @name) @field
(impl_item type: (_) @name) @scope

(parameter pattern: (identifier) @local)
(let_declaration pattern: (identifier) @local)

(call_expression function: (_) @call)
(generic_function function: (_) @call)
(macro_invocation macro: (_) @call)
; A macro's arguments are only tokens.
(token_tree (identifier) @call . (token_tree . "("))
[(identifier) (type_identifier) (field_identifier)] @use
