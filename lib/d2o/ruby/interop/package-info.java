/** Ruby's strings, blocks and matches as Java sees them. */
@NullMarked
package d2o.ruby.interop;

import org.jspecify.annotations.NullMarked;
