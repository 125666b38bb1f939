(function_definition declarator: (_) @name) @function
(declaration declarator: (_) @name) @variable
(field_declaration declarator: (_) @name) @field
(struct_specifier name: (_) @name body: (_)) @struct
(union_specifier name: (_) @name body: (_)) @struct
(enum_specifier name: (_) @name body: (_)) @enum
(enumerator name: (_) @name) @constant
(type_definition declarator: (_) @name) @type
(preproc_function_def name: (_) @name) @macro
(preproc_def name: (_) @name) @constant

(parameter_declaration declarator: (_) @local)

(call_expression function: (_) @call)
[(identifier) (type_identifier) (field_identifier)] @use
