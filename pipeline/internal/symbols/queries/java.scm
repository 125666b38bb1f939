(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(annotation_type_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(enum_constant name: (_) @name) @constant
(method_declaration name: (_) @name) @method
(constructor_declaration name: (_) @name) @method
(field_declaration declarator: (variable_declarator name: (_) @name)) @field
(constant_declaration declarator: (variable_declarator name: (_) @name)) @constant

(formal_parameter name: (_) @local)
(variable_declarator name: (_) @local)

(method_invocation name: (_) @call)
(method_reference (identifier) @call .)
(object_creation_expression type: (_) @call)
[(identifier) (type_identifier)] @use
