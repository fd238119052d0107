usual
minidfs jar examples wordcount /input /output
minidfs -mkdir /marks
printf 'k 1\nk 2\nk 3\n' | minidfs -put - /marks/1
echo 'k 10' | minidfs -put - /marks/2
