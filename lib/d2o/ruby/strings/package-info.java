/** Lets scripts mix binary Strings with UTF-8, as they can in mruby, whose Strings have no encoding. */
@NullMarked
package d2o.ruby.strings;

import org.jspecify.annotations.NullMarked;
