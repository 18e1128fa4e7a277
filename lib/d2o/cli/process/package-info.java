/** The server as a process: signals, reloads, the pid file, the user and the standard streams. */
@NullMarked
package d2o.cli.process;

import org.jspecify.annotations.NullMarked;
