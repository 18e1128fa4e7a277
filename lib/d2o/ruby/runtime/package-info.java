/** JRuby runtimes, and the directives that load scripts into them. */
@NullMarked
package d2o.ruby.runtime;

import org.jspecify.annotations.NullMarked;
