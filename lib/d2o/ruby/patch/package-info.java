/** Changes to the bytecode of JRuby's own classes, where a subclass or a Ruby method cannot do the job. */
@NullMarked
package d2o.ruby.patch;

import org.jspecify.annotations.NullMarked;
