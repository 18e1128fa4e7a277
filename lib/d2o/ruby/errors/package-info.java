/** The exceptions that d2o raises in scripts, and the backtraces that it reports. */
@NullMarked
package d2o.ruby.errors;

import org.jspecify.annotations.NullMarked;
