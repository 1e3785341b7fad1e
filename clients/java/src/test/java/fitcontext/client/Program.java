package fitcontext.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** A real server or the stand-in provider, on loopback. */
record Program(Process process, String address) implements AutoCloseable {
    static final Path TOP = Path.of("../..").toAbsolutePath().normalize();

    static Program server(String... flags) {
        return start("fitcontext", List.of("serve", "--log-level", "error", "--port", "0"), flags);
    }

    static Program provider(String... flags) {
        return start("python", List.of("-m", "tests.support.provider"), flags);
    }

    /** Runs a command that must succeed, and returns what it printed. */
    static String run(Path folder, Map<String, String> variables, String... command) throws Exception {
        var log = folder.resolve("output.log");
        var builder = new ProcessBuilder(command).directory(folder.toFile());
        builder.environment().putAll(variables);
        var process = builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
        try {
            assertTrue(process.waitFor(10, TimeUnit.MINUTES), command[0] + " did not finish");
        } finally {
            process.destroy();
        }
        String output = Files.readString(log);
        assertEquals(0, process.exitValue(), output);
        return output;
    }

    /** A new server on the same port. */
    Program restarted() {
        close();
        return server("--port", address.split(":")[1]);
    }

    @Override
    public void close() {
        process.destroy();
        process.onExit().join();
    }

    private static Program start(String name, List<String> arguments, String... flags) {
        var command = new ArrayList<>(List.of(TOP.resolve(".venv/bin").resolve(name).toString()));
        command.addAll(arguments);
        command.addAll(List.of(flags));
        try {
            var process = new ProcessBuilder(command)
                    .directory(TOP.toFile())
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
            Runtime.getRuntime().addShutdownHook(new Thread(process::destroy));
            String line = process.inputReader().readLine();
            assertNotNull(line, name + " did not start");
            return new Program(process, line.substring(line.lastIndexOf(' ') + 1));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
