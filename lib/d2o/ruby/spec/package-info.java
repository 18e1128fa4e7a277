/** The requests of {@code d2o spec}, and the servers in memory that answer them. */
@NullMarked
package d2o.ruby.spec;

import org.jspecify.annotations.NullMarked;
