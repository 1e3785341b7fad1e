package fitcontext.client;

import static fitcontext.client.Fixtures.SERVER;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The installed jar, in new projects outside the checkout. */
class InstalledIT {
    private static final Path EXAMPLE = Program.TOP.resolve("examples/java");

    @TempDir
    private Path project;

    @Test
    void theReadmesCodeRunsWithOnlyTheReadmesDependency() throws Exception {
        String readme = Files.readString(Path.of("README.md"));
        String code = first("```java\n(.*?)```", readme);
        String pom = Files.readString(EXAMPLE.resolve("pom.xml"));
        pom = pom.replace(first("<dependencies>(.*)</dependencies>", pom), first("```xml\n(.*?)```", readme));
        String output = run(pom.replace("OpenAiAgent", "Story"), "Story.java", code, "");
        assertTrue(output.contains(first("println\\(.*?// (.*?\n)", code)), output);
    }

    @Test
    void theExampleReadsTheWholeBookWithNoRejection() throws Exception {
        try (var provider = Program.provider()) {
            String code = Files.readString(EXAMPLE.resolve("src/main/java/OpenAiAgent.java"));
            String pom = Files.readString(EXAMPLE.resolve("pom.xml"));
            String output = run(pom, "OpenAiAgent.java", code, provider.address());
            assertTrue(output.contains("CLEAR_TOOL_RESULTS\nDone.\n"), output);
            var stats = Fixtures.stats(provider);
            assertEquals(31, stats.get("answered").asInt());
            assertEquals(0, stats.get("overflows").asInt());
            assertEquals("[]", stats.get("rejections").toString());
        }
    }

    private String run(String pom, String file, String code, String providerUrl) throws Exception {
        Files.writeString(project.resolve("pom.xml"), pom);
        Files.writeString(Files.createDirectories(project.resolve("src/main/java")).resolve(file), code);
        var variables = Map.of(
                "FITCONTEXT_TARGET", SERVER.address(), "OPENAI_BASE_URL", providerUrl, "OPENAI_API_KEY", "none");
        String repository = "-Dmaven.repo.local=" + System.getProperty("localRepository");
        return Program.run(project, variables, "mvn", "-B", "-q", repository, "compile", "exec:exec");
    }

    private static String first(String pattern, String text) {
        return Pattern.compile(pattern, Pattern.DOTALL).matcher(text).results().findFirst().orElseThrow().group(1);
    }
}
