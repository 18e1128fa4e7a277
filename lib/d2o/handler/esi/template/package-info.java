/** The template language: its tags, variables and expressions, and the parser. */
@NullMarked
package d2o.handler.esi.template;

import org.jspecify.annotations.NullMarked;
