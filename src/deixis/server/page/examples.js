// The example photos, each with what the views first ask about it. Find offers all of `find`, and `absent`.
// tests/server/page/test_page_examples.py holds the right answer to each.

export const EXAMPLES = [
  {
    file: "astronaut.jpg",
    title: "An astronaut",
    credit: "Photo by NASA, public domain",
    find: ["the rocket behind the woman in the orange suit", "the helmet in front of the woman", "her hair"],
    absent: "a dog",
    compare: ["a woman", "a smiling lady"],
    group: ["a woman", "the flag", "a smiling lady", "a black helmet", "an american flag"],
  },
  {
    file: "coffee.jpg",
    title: "A cup of coffee",
    credit: "Photo by Rachel Michetti, courtesy of Pikolo Espresso Bar, CC0",
    find: ["the spoon on the saucer under the cup", "the saucer under the cup"],
    absent: "a croissant",
    compare: ["a cup", "a red mug"],
    group: ["a cup", "the spoon", "a red mug", "a silver spoon", "the table"],
  },
  {
    file: "rocket.jpg",
    title: "A rocket between towers",
    credit: "Photo by SpaceX, public domain",
    find: ["the second tower from the right", "the leftmost tower", "the rightmost tower"],
    absent: "a cat",
    compare: ["the leftmost tower", "the rightmost tower"],
    group: ["a rocket", "the leftmost tower", "a white rocket", "the tower on the left"],
  },
  {
    file: "chelsea.jpg",
    title: "A cat",
    credit: "Photo by Stefan van der Walt, CC0",
    find: ["the eye on the right", "the left eye", "the cat"],
    absent: "a bicycle",
    compare: ["a cat", "a tabby kitten"],
    group: ["a cat", "its nose", "a tabby kitten", "a pink nose"],
  },
];
