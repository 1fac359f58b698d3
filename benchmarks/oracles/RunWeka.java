import java.io.BufferedReader;
import java.io.FileReader;
import java.io.InputStreamReader;
import java.util.Arrays;
import weka.classifiers.Classifier;
import weka.core.Instances;

/**
 * Reads jobs, one per line: an ARFF file, its number of training rows, repeats, and a classifier
 * with its options. Answers each with the quickest fit and prediction, and the probabilities.
 */
public class RunWeka {
    public static void main(String[] arguments) throws Exception {
        BufferedReader jobs = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = jobs.readLine()) != null; ) {
            String[] job = line.split("\t");
            Instances all = new Instances(new FileReader(job[0]));
            all.setClassIndex(all.numAttributes() - 1);
            int trained = Integer.parseInt(job[1]);
            double[][] answers = new double[all.numInstances() - trained][];
            long quickest = Long.MAX_VALUE;
            for (int repeat = Integer.parseInt(job[2]); repeat > 0; repeat--) {
                Instances train = new Instances(all, 0, trained);
                Classifier model = Classifier.forName(job[3], Arrays.copyOfRange(job, 4, job.length));
                long start = System.nanoTime();
                model.buildClassifier(train);
                for (int i = 0; i < answers.length; i++) {
                    answers[i] = model.distributionForInstance(all.instance(trained + i));
                }
                quickest = Math.min(quickest, System.nanoTime() - start);
            }
            System.out.println("[" + quickest / 1e9 + ", " + Arrays.deepToString(answers) + "]");
        }
    }
}
