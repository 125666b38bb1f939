; Beside the patterns of C.
(class_specifier name: (_) @name body: (_)) @class
(namespace_definition name: (namespace_identifier) @name) @module
(alias_declaration name: (_) @name) @type

(new_expression type: (_) @call)
(namespace_identifier) @use
